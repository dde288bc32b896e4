"""mfgan evaluate INPUT"""

import argparse
import itertools
import logging
import shlex
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from mfgan_ros.cli.inputs import add_input_options, input_source
from mfgan_ros.cli.options import add_settings, read_settings
from mfgan_ros.cli.outputs import add_force, output_file
from mfgan_ros.cli.score import add_scoring_options, numbers
from mfgan_ros.cli.systems import add_system_options, cameras_of, read_systems
from mfgan_ros.enhancer import EnhancerSettings, StereoEnhancer
from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.baselines import BASELINES, UNTOUCHED, model_method
from mfgan_ros.evaluation.comparison import Comparison
from mfgan_ros.evaluation.cost import cost_of, setup_of
from mfgan_ros.evaluation.recommendation import ADAPT, DEPLOY, LEAVE_OFF, recommend
from mfgan_ros.evaluation.report import Report
from mfgan_ros.evaluation.score import Scoring
from mfgan_ros.evaluation.survey import IDENTICAL_EYES, has_identical_eyes
from mfgan_ros.model.files import find_model
from mfgan_ros.odometry import System
from mfgan_ros.recordings import InputOptions, Recording
from mfgan_ros.recordings.darkened import darkened
from mfgan_ros.simulate.night import Night

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    others = [method.name for method in BASELINES if method is not UNTOUCHED]
    parser.add_argument("input", type=Path, help="a recording, best with ground truth")
    parser.add_argument(
        "--output",
        type=Path,
        help="the page; JSON goes beside it (default: a new evaluation*.html)",
    )
    add_force(parser)
    parser.add_argument(
        "--runs",
        type=int,
        default=Comparison.runs,
        help="of untouched, the model and the best baseline (default: %(default)s)",
    )
    parser.add_argument(
        "--darkness",
        type=numbers,
        default=(),
        metavar="N,N",
        help="simulate nights this many times darker than the input, such as 30,100,300",
    )
    parser.add_argument(
        "--baselines",
        nargs="*",
        choices=others,
        default=others,
        help="which to run besides untouched (default: all)",
    )
    add_system_options(parser)
    add_scoring_options(parser)
    add_settings(parser, EnhancerSettings)
    add_input_options(parser)


def run(arguments: argparse.Namespace) -> None:
    page, findings = _outputs(arguments.output)
    for darkness in arguments.darkness:
        Night(darkness)  # refuses a bad one before the first run
    source = input_source(arguments.input, arguments)
    recording = source.recording()
    model = StereoEnhancer(**asdict(read_settings(arguments, EnhancerSettings)))
    facts = _facts(arguments, recording, model)
    methods = [m for m in BASELINES if m is UNTOUCHED or m.name in arguments.baselines]
    scoring = Scoring(arguments.max_drift, arguments.segments, with_scale=recording.rig == "mono")
    comparison = Comparison(
        [*methods, model_method(model)],
        _systems(arguments, recording),
        arguments.runs,
        scoring,
        arguments.input_bits,
    )
    steps = sorted(arguments.darkness) or [None]
    total = len(recording) * sum(comparison.readings(recording, step) for step in steps)
    with (
        output_file(page, arguments, source) as page_draft,
        output_file(findings, arguments, source) as findings_draft,
    ):
        with (
            tqdm(total=total, unit=recording.unit, leave=False, disable=None) as bar,
            logging_redirect_tqdm(),
        ):
            counted = replace(comparison, on_pair=bar.update)
            conditions = [counted(recording, darkness) for darkness in steps]
        advice = recommend(conditions, _next_commands(arguments, recording))
        cost = cost_of(model, darkened(recording, steps[-1]) if steps[-1] else recording)
        cameras = {name: cameras_of(name, recording) for name in comparison.systems}
        report = Report(
            recording.name, facts, recording.truth, scoring, conditions, advice, cost, cameras
        )
        findings_draft.write_text(report.json())
        page_draft.write_text(report.html(), encoding="utf-8", errors="replace")
    print(f"{advice.action}. {advice.reason}\n  Next: {advice.command}")
    print(f"  On this machine: {cost.summary}")
    for verdict in report.verdicts:
        print(f"{verdict.answer} ({verdict.condition}; {verdict.system})\n  {verdict.reason}")
    print(f"wrote {page} and {findings}")


def _next_commands(arguments: argparse.Namespace, recording: Recording) -> dict[str, str]:
    def changed(settings: Any) -> dict[str, Any]:
        given = {each.name: getattr(arguments, each.name) for each in fields(settings)}
        return {name: value for name, value in given.items() if value != getattr(settings, name)}

    model = {"model": find_model(arguments.model).absolute()} if arguments.model else {}
    rig = {} if recording.rig == "stereo" else {"rig": recording.rig}
    node = [f"{name}:={value}" for name, value in (changed(EnhancerSettings) | model | rig).items()]
    reading = (changed(InputOptions) | model).items()
    source = [str(arguments.input.absolute())]
    source += [f"--{name}" if value is True else f"--{name}={value}" for name, value in reading]
    commands = {
        DEPLOY: ["ros2", "launch", "mfgan_ros", "enhance.launch.py", *node],
        ADAPT: [
            "mfgan",
            "train",
            "--night",
            *(["NIGHT_RECORDING"] if arguments.darkness else source),
        ],
        LEAVE_OFF: ["mfgan", "evaluate", *source, "--darkness", "30,100,300"],
    }
    return {action: shlex.join(words) for action, words in commands.items()}


def _outputs(page: Path | None) -> tuple[Path, Path]:
    """A report can take hours, so the default never replaces an earlier one."""
    if page is None:
        names = (f"evaluation-{n}" if n > 1 else "evaluation" for n in itertools.count(1))
        page = Path(next(name for name in names if not any(Path().glob(f"{name}.*"))) + ".html")
    if page.suffix.lower() not in (".html", ".htm") or page.is_dir():
        raise MfganError(f"--output names the page, a file that ends in .html, not {page}")
    return page, page.with_suffix(".json")


def _systems(arguments: argparse.Namespace, recording: Recording) -> dict[str, System]:
    if arguments.system or arguments.command:
        recording.require_calibration()
    elif recording.calibration is None or arguments.stills or len(recording) < 3:
        log.warning("SLAM needs a calibrated video, so only the images are measured")
        return {}
    elif has_identical_eyes(recording):
        log.warning("%s; only the images are measured", IDENTICAL_EYES)
        return {}
    return read_systems(arguments)


def _facts(
    arguments: argparse.Namespace, recording: Recording, model: StereoEnhancer
) -> dict[str, str]:
    facts = {"Recording": str(arguments.input), f"{recording.unit.title()}s": str(len(recording))}
    if arguments.left:
        facts["Streams"] = f"{arguments.left} {arguments.right}".strip()
    return (
        facts
        | {
            "Ground truth": _describe_truth(recording),
            "Calibration": "yes"
            if recording.calibration
            else "none; the images are taken as rectified",
        }
        | setup_of(model)
    )


def _describe_truth(recording: Recording) -> str:
    if (truth := recording.truth) is None:
        return "none"
    if truth.is_odometry:
        return "none; errors are against the recording's visual odometry"
    return "yes" if truth.has_orientation else "positions only"
