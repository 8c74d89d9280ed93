"""Pure statistics: counts in, frozen results out. Importing this package loads nothing heavy."""
