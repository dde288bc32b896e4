"""The findings as JSON, and as one HTML page that needs no other file."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np
from matplotlib.figure import Figure

from mfgan_ros.evaluation import plots
from mfgan_ros.evaluation.baselines import MODEL_NAME, UNTOUCHED
from mfgan_ros.evaluation.comparison import Condition, Outcome
from mfgan_ros.evaluation.score import Scoring
from mfgan_ros.evaluation.verdict import Verdict, verdicts
from mfgan_ros.geometry.metrics import aligned
from mfgan_ros.geometry.trajectory import Trajectory
from mfgan_ros.image import Image

VERSION = 2


@dataclass(frozen=True)
class Report:
    name: str
    facts: Mapping[str, str]  # what was run on what, as shown to the reader
    truth: Trajectory | None
    scoring: Scoring
    conditions: Sequence[Condition]
    cameras: Mapping[str, str] = field(default_factory=dict)  # stereo or monocular, by system

    @property
    def verdicts(self) -> list[Verdict]:
        return [verdict for condition in self.conditions for verdict in verdicts(condition)]

    def json(self) -> str:
        findings = {
            "version": VERSION,
            "recording": self.name,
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
        pages.filters.update(svg=_svg_uri, jpeg=_jpeg_uri, shown=_shown)
        return pages.get_template("report.html").render(
            report=self, plots=plots, model=MODEL_NAME, untouched=UNTOUCHED.name
        )

    def paths_figure(self, outcomes: Mapping[str, Outcome]) -> Figure:
        """All paths leave from one pose, so that drift shows as it would on the vehicle."""
        paths = {name: outcome.track.trajectory for name, outcome in outcomes.items()}
        if self.truth is None:
            return plots.paths(None, paths)
        stamps: Any = min(paths.values(), key=len).stamps_ns  # of the run that started last
        truth, covered = self.truth.at(stamps)
        paths = {name: path[-len(stamps) :][covered] for name, path in paths.items()}
        if not self.truth.has_orientation:
            return plots.paths(truth, {name: aligned(truth, path) for name, path in paths.items()})
        return plots.paths(_from_origin(truth), {n: _from_origin(p) for n, p in paths.items()})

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


def _jpeg_uri(image: Image) -> str:
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 92])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.tobytes()).decode()}"
