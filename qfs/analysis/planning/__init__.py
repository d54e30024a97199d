"""What an experiment would cost and what it would measure, found without sending a job.

``rehearsal`` simulates a sample of rows under a device's noise. From it ``resolution`` judges the
shots, ``remedies`` finds what would help, and ``assessment`` adds both to a plan. ``ranking`` sets
devices side by side: ``settling`` gives them one model, ``trials`` scores it, and ``standings``
holds the result. ``approval`` holds several fits against a budget together.
"""

from qfs.analysis.planning.approval import Consent, approved_together
from qfs.analysis.planning.assessment import AssessedPlan, plan
from qfs.analysis.planning.ranking import rank_devices
from qfs.analysis.planning.standings import DevicePlan, Ranking

__all__ = [
    "AssessedPlan",
    "Consent",
    "DevicePlan",
    "Ranking",
    "approved_together",
    "plan",
    "rank_devices",
]
