"""Builds the manual as a site: `python -m sphinx -W docs build/site`.

The pages are plain Markdown, so that they also read well in a clone. What only the site needs is
added here.
"""

import re
from pathlib import Path

import marginselect

project = "marginselect"
release = marginselect.__version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
default_role = "literal"  # docstrings use backticks as Markdown does
smartquotes = False  # quoted values are to be copied
myst_heading_anchors = 4
templates_path = ["_templates"]
exclude_patterns = ["_templates"]

autodoc_typehints = "none"  # the docstrings give the types, without private aliases
numpydoc_show_class_members = False

html_theme = "furo"
html_title = f"marginselect {release}"
html_theme_options = {"light_css_variables": {"code-font-size": "72%"}}  # fits 100 columns
html_show_copyright = False
html_show_sourcelink = False


def complete_page(app, name, source):
    if name == "index":  # its table of pages is the site's menu
        rows = re.findall(r"^\| \[(.*?)\]\((\S+)\.(?:md|rst)\)", source[0], re.MULTILINE)
        pages = [f"{title} <{page}>" for title, page in rows]
        source[0] += "\n".join(["", "```{toctree}", ":hidden:", *pages, "```"])
    elif name == "changelog":
        changelog = Path(app.srcdir).parent / "CHANGELOG.md"
        source[0] = changelog.read_text(encoding="utf-8").replace("](docs/", "](")


def setup(app):
    app.connect("source-read", complete_page)
