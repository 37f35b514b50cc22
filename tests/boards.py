"""Small boards, and reading the pages made of them."""

import re

import numpy as np
from markdown_it import MarkdownIt

import bench


class Fixed:
    """A task whose outcomes are its encoder's first dimension."""

    fingerprint = "fixed"

    def __init__(self, higher_is_better=True):
        self.metrics = [bench.Metric("level", higher_is_better)]

    def run(self, embed):
        return {
            view: bench.Outcomes(m[:, 0]) for view, m in embed(list(map(str, range(200)))).items()
        }


def level(mean, seed):
    values = np.random.default_rng(seed).normal(size=200)
    values += mean - values.mean()
    return lambda sentences: [[values[int(s)] if s.isdigit() else 1, 1] for s in sentences]


def rendered_rows(markdown, section="# Leaderboard"):
    """Those of the section's first table."""
    text = markdown[markdown.index(section) :]
    page = MarkdownIt("commonmark").enable("table").render(text).partition("</table>")[0]
    rows = re.findall(r"<tr>(.*?)</tr>", page, re.DOTALL)
    return [re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row) for row in rows]
