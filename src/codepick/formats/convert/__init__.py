"""Other tools' task and sample files, as pools. Nothing here runs any of their code."""
