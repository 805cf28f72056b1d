"""What a paper must say about its human evaluation, written from what happened."""

from crowdjury.analysis.report.build import Report
from crowdjury.analysis.report.prose.checklists import acl_section_d, datasheet
from crowdjury.analysis.report.prose.sentences import methods
from crowdjury.analysis.report.sheet import markdown_text


def markdown(report: Report) -> str:
    """Return the methods paragraph and both checklists for each evaluation."""
    parts = []
    for evaluation in report.evaluations:
        title = f"{evaluation.title} ({evaluation.name})" if evaluation.record else evaluation.title
        title = f"[{evaluation.stamp}] {title}" if evaluation.stamp else title
        parts += [f"# {markdown_text(title)}", "## Methods", markdown_text(methods(evaluation))]
        for sheet in (acl_section_d(evaluation), datasheet(evaluation)):
            parts.append(f"## {markdown_text(sheet.caption)}")
            parts += [f"**{number}. {topic}.** {markdown_text(answer)}" for number, topic, answer in sheet.rows]
    return "\n\n".join(parts) + "\n"
