"""What an experiment would cost, found without sending a job.

``assessment`` adds advice to a plan, ``resolution`` judges its shots, and ``approval`` holds
several fits against a budget together.
"""

from qfs.analysis.planning.approval import Consent, approved_together
from qfs.analysis.planning.assessment import AssessedPlan, plan

__all__ = ["AssessedPlan", "Consent", "approved_together", "plan"]
