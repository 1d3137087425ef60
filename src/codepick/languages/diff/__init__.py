"""Changes to files, as unified diffs and in the other forms that models write them."""

from ..base import Language


class Diff(Language):
    name, title, suffixes = "diff", "diff", (".diff", ".patch")
    spaces_matter = True
