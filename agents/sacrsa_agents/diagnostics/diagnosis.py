"""What `check_agent` found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """The outcome of one rung of `check_agent`.

    Attributes:
        rung: Its name.
        status: "passed", "failed", "skipped", or "slow" if the agent was still improving.
        detail: What was measured, or why the rung was skipped.
        cause: For a failure, its likely cause.

    >>> Finding("reward", "passed", "log-odds +3.9, exact +4.0").status
    'passed'
    """

    rung: str
    status: Literal["passed", "failed", "slow", "skipped"]
    detail: str
    cause: str = ""


@dataclass(frozen=True)
class Diagnosis:
    """What `check_agent` returns. It is true if every rung that applies was passed.

    Attributes:
        findings: One `Finding` for each rung, in order.
        actions: "discrete" or "continuous", as the agent was tested.
        observations: "one_hot" or "index", likewise.

    >>> failure = Finding("discount", "failed", "log-odds +1.7", "The discount is missing.")
    >>> diagnosis = Diagnosis((failure,), "discrete", "index")
    >>> bool(diagnosis), diagnosis.fault, diagnosis.verdict
    (False, 'discount', "Failed at 'discount'. The discount is missing.")
    """

    findings: tuple[Finding, ...]
    actions: str
    observations: str

    @property
    def fault(self) -> str | None:
        """The name of the rung that failed, if one did."""
        return next((each.rung for each in self.findings if each.status == "failed"), None)

    @property
    def verdict(self) -> str:
        """The outcome in a sentence or two."""
        for finding in self.findings:
            if finding.status == "failed":
                return f"Failed at '{finding.rung}'. {finding.cause}"
            if finding.status == "slow":
                return f"Undecided at '{finding.rung}'. {finding.cause}"
        skipped = sum(finding.status == "skipped" for finding in self.findings)
        return f"Passed {len(self.findings) - skipped} rungs; {skipped} did not apply."

    def __bool__(self) -> bool:
        return all(each.status in ("passed", "skipped") for each in self.findings)

    def __str__(self) -> str:
        lines = [f"{each.status:<8}{each.rung:<21}{each.detail}" for each in self.findings]
        spaces = f"Checked with {self.actions} actions and {self.observations} observations."
        return "\n".join([spaces, *lines, self.verdict])
