"""The vendors' formats. Outside their own folders, only this module imports them."""

from functools import cache

from toolkit.formats.vendors.protocol import Format


@cache
def formats() -> dict[str, Format]:
    """By platform. They are imported on first use, as a workspace file needs none."""
    from toolkit.formats.vendors.dataarts import format as dataarts
    from toolkit.formats.vendors.flowspec import format as flowspec

    return {"dataworks": flowspec, "dataarts": dataarts}
