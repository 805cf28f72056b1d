"""A table as aligned columns of plain text."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len


def aligned(header: Sequence[str], rows: Iterable[Sequence[object]], *, left: int) -> list[str]:
    """Return the table's lines, never cut short. The first `left` columns are text; the rest align right."""
    lines = [[" ".join(str(cell).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - cell_len(cell))
        return cell + gap if column < left else gap + cell

    return ["  ".join(padded(column, cell) for column, cell in enumerate(line)).rstrip() for line in lines]
