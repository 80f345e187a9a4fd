"""A page's visible markup as Markdown."""

import re

from markdownify import markdownify

_PROSE_CHARS = 1500
_LONG_PARAGRAPH = re.compile(r"<p[ >](?:(?!</p>).){200,}", re.DOTALL)


def work(html: str, whole_page: bool) -> tuple[str, str]:
    """The text, and how it was got. Only prose is cut down to its article: on a dashboard that would lose the data."""
    if whole_page and html.count("<article") <= 1 and sum(map(len, _LONG_PARAGRAPH.findall(html))) >= _PROSE_CHARS:
        import trafilatura

        article = trafilatura.extract(
            f"<html><body>{html}</body></html>", output_format="markdown", include_links=True, favor_recall=True
        )
        if article:
            return article, "article"
    text = markdownify(html, heading_style="ATX", bullets="-", escape_underscores=False, table_infer_header=True)
    # Blank lines are tidied only outside fenced code.
    text = re.sub(r"(?ms)(^```.*?^```$)|\n\s*\n", lambda found: found[1] or "\n\n", text)
    return text.strip(), "page" if whole_page else "selector"
