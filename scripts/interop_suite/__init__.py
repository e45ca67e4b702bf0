"""Tests of failif with real third-party programs, at pinned versions, all on loopback."""
