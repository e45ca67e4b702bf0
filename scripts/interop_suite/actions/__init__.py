"""GitHub Actions on one machine: act runs the workflows, and the stand-in for GitHub keeps the runs and issues."""
