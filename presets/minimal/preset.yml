name: Minimal
description: A lasting shell, one file editor and a one-line prompt.
