"""One self-contained page that answers "will this work for my community?"."""

from chimein.report.page import Report

__all__ = ["Report"]
