"""The flags of the commands that work through a pool."""

from .options import with_options

with_pool_options = with_options
