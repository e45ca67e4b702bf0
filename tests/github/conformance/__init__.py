"""Holds failif and the stand-in to GitHub's OpenAPI description. Run it as tests/github/validate."""
