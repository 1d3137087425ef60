"""The parts of the local back end that import torch."""
