"""What `check_agent` found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """The outcome of one rung: what was measured, and for a failure its likely cause."""

    rung: str
    status: Literal["passed", "failed", "skipped"]
    detail: str
    cause: str = ""


@dataclass(frozen=True)
class Diagnosis:
    """One finding for each rung, in order. It is true if no rung failed."""

    findings: tuple[Finding, ...]
    actions: str
    observations: str

    @property
    def fault(self) -> str | None:
        """The name of the rung that failed, if one did."""
        return next((each.rung for each in self.findings if each.status == "failed"), None)

    @property
    def verdict(self) -> str:
        for finding in self.findings:
            if finding.status == "failed":
                return f"Failed at '{finding.rung}'. {finding.cause}"
        skipped = sum(finding.status == "skipped" for finding in self.findings)
        return f"Passed {len(self.findings) - skipped} rungs; {skipped} did not apply."

    def __bool__(self) -> bool:
        return self.fault is None

    def __str__(self) -> str:
        lines = [f"{each.status:<8}{each.rung:<21}{each.detail}" for each in self.findings]
        spaces = f"Checked with {self.actions} actions and {self.observations} observations."
        return "\n".join([spaces, *lines, self.verdict])
