"""A stateful stand-in for the part of GitHub's API that failif uses."""
