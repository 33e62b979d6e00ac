name: Creator
description: Standard, and the agent can write, run and save plugins for itself.
