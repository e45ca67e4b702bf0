"""Tests of failif with real third-party programs, at pinned versions, against mocks on loopback."""
