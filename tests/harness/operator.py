"""A person at the real page. operator.mjs has the steps, and drives Chromium with the page's own Playwright."""

import json
import os
import shutil

from . import PATIENCE_SECONDS
from .agent import Agent


class Operator(Agent):
    def __init__(self, home):
        found = [os.environ.get("CHROMIUM"), *map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))]
        chromium = next(filter(None, found), None)
        assert chromium, "Install Chromium, or set CHROMIUM to its path."
        super().__init__(
            "tests/harness/operator.mjs",
            CHROMIUM=chromium,
            HOME=str(home),
            PATH=os.environ["PATH"],
            # Shorter than ours, so that a step which fails gets to say why.
            PATIENCE_SECONDS=str(PATIENCE_SECONDS * 0.9),
            SCREENSHOTS=os.environ.get("SCREENSHOTS", ""),
        )

    def do(self, step, *details):
        self.say(json.dumps([step, *details]))
        self.hear(f"did {step}")
