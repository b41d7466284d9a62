from coding.models.codebook import NO, UNSURE, YES, Code, CodebookVersion, Example
from coding.models.discussion import Comment, Decision, Dissent, Exposure, PracticeImage, Proposal
from coding.models.work import Assignment, Batch, BatchImage, ErasedAssignment, Rating, UndrawnImage, Workload

__all__ = [
    "NO",
    "UNSURE",
    "YES",
    "Assignment",
    "Batch",
    "BatchImage",
    "Code",
    "CodebookVersion",
    "Comment",
    "Decision",
    "Dissent",
    "ErasedAssignment",
    "Example",
    "Exposure",
    "PracticeImage",
    "Proposal",
    "Rating",
    "UndrawnImage",
    "Workload",
]
