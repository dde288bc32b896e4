"""A row of the results: a table, and targets that are met or missed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mfgan_ros.errors import MfganError
from mfgan_ros.image import Image
from mfgan_ros.storage.files import staged


@dataclass
class Section:
    header: Sequence[str]
    rows: list[Sequence[object]] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    pictures: dict[str, Image] = field(default_factory=dict)

    def target(self, is_met: bool, claim: str) -> None:
        self.targets.append(f"- **{'Met' if is_met else 'Missed'}:** {claim}.")

    def markdown(self) -> str:
        table = [self.header, ["---"] * len(self.header), *self.rows]
        lines = [f"| {' | '.join(map(str, row))} |" for row in table]
        return "\n".join([*lines, "", *self.targets]).rstrip()


def pixels(value: float | None) -> str:
    return "none" if value is None else f"{value:.2f} px"


def write_section(page: Path, name: str, text: str) -> None:
    """Replace what stands between the page's two marks for `name`."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    block = f"{start}\n{text}\n{end}"
    updated, found = re.subn(f"{start}.*?{end}", lambda _: block, page.read_text(), flags=re.DOTALL)
    if not found:
        raise MfganError(f"{page} has no marks {start} and {end}")
    with staged(page) as draft:
        draft.write_text(updated)
