"""The rankers' networks and their training. Only this folder of `learning` imports torch."""
