name: Code
description: Standard, with the tools called from TypeScript programs that the model writes.
