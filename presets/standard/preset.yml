name: Standard
description: The full coding agent, with files, shell, planning, skills and subagents.
