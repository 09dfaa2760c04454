"""The templates of templates/export."""

from nttforge.driver.emit import templates


def render(template: str, **values: object) -> str:
    return templates().get_template(f"export/{template}").render(values)
