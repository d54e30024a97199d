"""Two sentences on what to do next, true both to the verdict and to the contest."""

from qfs.analysis.advantage.contest import Contest
from qfs.analysis.advantage.rule import Verdict

_REASONS = {
    "no_advantage": "a classical kernel should do about as well as this quantum one, whatever "
    "the labels",
    "classical_learns": "it learns these labels, and the quantum kernel has no clear lead",
    "hard_for_both": "the quantum kernel has no clear lead, and a better score needs more rows "
    "or more telling columns",
}


def advise(verdict: Verdict, contest: Contest) -> str:
    won = contest.outcome == "quantum"
    if verdict == "potential_advantage" and won:
        return (
            "This quantum kernel suits the labels better than any classical model tried, which "
            "does not show that it needs a quantum computer. Confirm the lead with the full grid "
            "and other seeds, then under shots and noise."
        )
    if verdict == "potential_advantage":
        return (
            "The training rows favour this quantum kernel, but the test rows do not confirm it. "
            "Get more rows and repeat before spending anything on hardware."
        )
    if won:
        return (
            "The quantum model won on the test rows, although the decision rule gives no grounds "
            "to expect that. Repeat with the full grid and other seeds before relying on it."
        )
    if contest.classical_gain.low > 0 and not contest.classical[0].performance.flaw:
        step = f"Use a classical model, such as {contest.classical[0].name}: {_REASONS[verdict]}."
    elif contest.classical_gain.low > 0:
        step = (
            f"Set class_weight to balanced, or get more rows, and repeat: "
            f"{contest.classical[0].name} {contest.classical[0].performance.flaw}."
        )
    elif verdict == "classical_learns":
        step = (
            f"Get more rows and repeat: {contest.classical[0].name} learned these labels in "
            "cross-validation, but on the test rows it does not clearly beat a constant guess."
        )
    elif contest.constant_guess.lead.low > 0:
        step = (
            "Get more rows and repeat: on the test rows the quantum model beats a constant guess, "
            "but has no clear lead over the classical side."
        )
    else:
        step = (
            "Get more rows or more telling columns: on the test rows neither side's chosen model "
            "clearly beats a constant guess."
        )
    return (
        f"{step} Spend nothing on quantum hardware, unless you can build a feature map from "
        "structure that you know the data to have."
    )
