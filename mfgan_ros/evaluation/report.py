"""The findings as JSON, and as one HTML page that needs no other file."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np
from matplotlib.figure import Figure

from mfgan_ros.evaluation import plots
from mfgan_ros.evaluation.baselines import MODEL_NAME, UNTOUCHED
from mfgan_ros.evaluation.comparison import Condition, Outcome, best_of
from mfgan_ros.evaluation.cost import Cost
from mfgan_ros.evaluation.recommendation import Recommendation
from mfgan_ros.evaluation.score import Scoring
from mfgan_ros.evaluation.survey import Example, match_counts
from mfgan_ros.evaluation.verdict import Verdict, verdicts
from mfgan_ros.geometry.metrics import aligned
from mfgan_ros.geometry.trajectory import Trajectory

VERSION = 2
PAGE_WIDTH_PX = 1100
MATCH_COLOUR = 80, 230, 0  # BGR


@dataclass(frozen=True)
class Report:
    name: str
    facts: Mapping[str, str]  # what was run on what, as shown to the reader
    truth: Trajectory | None
    scoring: Scoring
    conditions: Sequence[Condition]
    recommendation: Recommendation
    cost: Cost
    cameras: Mapping[str, str]  # stereo or monocular, by system

    @property
    def verdicts(self) -> list[Verdict]:
        return [verdict for condition in self.conditions for verdict in verdicts(condition)]

    def json(self) -> str:
        findings = {
            "version": VERSION,
            "recording": self.name,
            "recommendation": asdict(self.recommendation),
            "cost": asdict(self.cost),
            "facts": dict(self.facts),
            "max_drift_percent": self.scoring.max_drift_percent,
            "verdicts": [asdict(verdict) for verdict in self.verdicts],
            "conditions": [_findings(condition) for condition in self.conditions],
        }
        return json.dumps(findings, indent=2, allow_nan=False) + "\n"

    def html(self) -> str:
        pages = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
        )
        pages.filters.update(
            svg=_svg_uri, marked=_marked_jpeg_uri, shown=_shown, best=best_of, counts=match_counts
        )
        return pages.get_template("report.html").render(
            report=self, plots=plots, model=MODEL_NAME, untouched=UNTOUCHED.name
        )

    def paths_figure(self, outcomes: Mapping[str, Outcome]) -> Figure:
        if self.truth is None:
            return plots.paths(None, {n: each.track.trajectory for n, each in outcomes.items()})
        return plots.paths(*self._beside(self.truth, outcomes))

    def errors_figure(self, outcomes: Mapping[str, Outcome]) -> Figure:
        assert self.truth
        return plots.errors(*self._beside(self.truth, outcomes))

    def _beside(
        self, whole: Trajectory, outcomes: Mapping[str, Outcome]
    ) -> tuple[Trajectory, dict[str, Trajectory]]:
        """Where they can, all paths leave from one pose, so drift shows as on the vehicle."""
        paths = {name: outcome.track.trajectory for name, outcome in outcomes.items()}
        stamps: Any = min(paths.values(), key=len).stamps_ns  # of the run that started last
        truth, covered = whole.at(stamps)
        paths = {name: path[-len(stamps) :][covered] for name, path in paths.items()}
        with_scale = self.scoring.with_scale
        if with_scale or not whole.has_orientation:
            return truth, {name: aligned(truth, path, with_scale) for name, path in paths.items()}
        return _from_origin(truth), {name: _from_origin(path) for name, path in paths.items()}

    def points_figure(self, outcomes: Mapping[str, Outcome]) -> Figure:
        return plots.points({name: outcome.track for name, outcome in outcomes.items()})

    def sweep_figure(self, system: str) -> Figure:
        steps = [condition.outcomes[system] for condition in self.conditions]
        medians = {method: [step[method].median for step in steps] for method in steps[0]}
        darkness = [condition.darkness or 1 for condition in self.conditions]
        return plots.drift(darkness, medians, self.scoring.max_drift_percent)


def _findings(condition: Condition) -> dict[str, Any]:
    odometry = [
        {
            "system": system,
            "method": method,
            "failed_runs": outcome.failures,
            "tracked_points": outcome.points,
            "median": asdict(outcome.median),
            "runs": [asdict(score) for score in outcome.scores],
        }
        for system, outcomes in condition.outcomes.items()
        for method, outcome in outcomes.items()
    ]
    images = [{"method": name, **asdict(survey)} for name, survey in condition.surveys.items()]
    return {"darkness": condition.darkness, "odometry": odometry, "images": images}


def _from_origin(trajectory: Trajectory) -> Trajectory:
    return replace(trajectory, poses=np.linalg.inv(trajectory.poses[0]) @ trajectory.poses)


def _shown(value: float | None, decimals: int) -> str:
    return "\N{EN DASH}" if value is None else f"{value:.{decimals}f}"


def _svg_uri(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg")
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"


def _marked_jpeg_uri(example: Example) -> str:
    """With a dot on each true match, and no wider than the page."""
    scale = min(1.0, PAGE_WIDTH_PX / example.image.shape[1])
    image = cv2.resize(example.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
    for point in np.rint(scale * example.matches).astype(int).tolist():
        cv2.circle(image, point, 2, MATCH_COLOUR, -1, cv2.LINE_AA)
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.tobytes()).decode()}"
