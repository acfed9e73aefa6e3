"""A report that is open in the browser, and the deliveries that most tests show."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from support.layers import square
from support.project import Project

Colour = tuple[int, int, int]
Rows = Iterable[Sequence[Any]]

BLUE, AMBER, RED, OLD = (0, 114, 178), (201, 133, 0), (153, 0, 34), (51, 51, 51)
PURPLE, GREEN = (166, 77, 214), (0, 122, 90)

# The box of the map's pixels that have a colour, in the window's coordinates; or null.
FIND_COLOUR = """
const [colour] = arguments, canvas = document.querySelector("#map canvas");
const place = canvas.getBoundingClientRect();
const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
copy.drawImage(canvas, 0, 0);
const { data, width } = copy.getImageData(0, 0, canvas.width, canvas.height);
let box = null;
for (let i = 0; i < data.length; i += 4) {
  if (data[i + 3] < 30 || colour.some((value, k) => Math.abs(data[i + k] - value) > 6)) continue;
  const x = place.left + ((i / 4) % width), y = place.top + Math.floor(i / 4 / width);
  box = box ? [Math.min(box[0], x), box[1], Math.max(box[2], x), y] : [x, y, x, y];
}
return box;
"""

IN_VIEW = """
return [...document.querySelectorAll(arguments[0])].map((item) => {
  const { left, top, right, bottom } = item.getBoundingClientRect();
  const x = (left + right) / 2, y = (top + bottom) / 2;
  const points = [[left + 3, y], [right - 3, y], [x, top + 3], [x, bottom - 3]];
  return points.every((point) => item.contains(document.elementFromPoint(...point)));
});
"""


class Page:
    def __init__(self, browser: Any, path: Path) -> None:
        self.browser = browser
        browser.get(path.as_uri())
        assert self.text("#state")

    def all(self, selector: str) -> Any:
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector: str) -> Any:
        script = "return [...document.querySelectorAll(arguments[0])].map((item) => item.textContent)"
        return self.browser.execute_script(script, selector)

    def text(self, selector: str) -> Any:
        """What is visible of the first such element."""
        return self.all(selector)[0].text

    def click(self, selector: str) -> None:
        self.all(selector)[0].click()

    def pick(self, key: str) -> str:
        """Click the list's row with this key, and return the remarks on it."""
        self.all("#list button")[self.keys().index(key)].click()
        return " ".join(self.texts("#detail .remark"))

    def search(self, words: str) -> Any:
        self.all("#search")[0].send_keys(Keys.CONTROL, "a", Keys.NULL, words or Keys.DELETE)
        return self.keys()

    def press(self, *keys: str) -> None:
        ActionChains(self.browser).send_keys(*keys).perform()

    def in_view(self, selector: str) -> Any:
        """For each such element, whether it is whole in the window, and nothing covers or clips it."""
        return self.browser.execute_script(IN_VIEW, selector)

    def keys(self) -> Any:
        return self.texts("#list button > span:first-of-type")

    def values(self) -> dict[str, list[str]]:
        cells = self.texts("#detail tbody tr > *")
        width = len(self.all("#detail thead th"))
        return {cells[i]: cells[i + 1 : i + width] for i in range(0, len(cells), width)}

    def drawn(self, colour: Colour) -> Any:
        self.browser.execute_async_script(
            "scrollTo(0, 0); requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )
        return self.browser.execute_script(FIND_COLOUR, colour)

    def mouse_at(self, x: float, y: float) -> Any:
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(int(x), int(y))
        return actions

    def click_on(self, colour: Colour) -> None:
        left, top, right, bottom = self.drawn(colour)
        self.mouse_at((left + right) / 2, (top + bottom) / 2).click().perform()


def change(project: Project, before: Rows, after: Rows, columns: str = "id v geometry", **how: Any) -> None:
    project.deliver(before, columns, **how)
    project.commit()
    project.deliver(after, columns, **how)


BEFORE = [(1, "same", square(0, 40)), (2, "old", square(20)), (3, "gone", square(60))]
AFTER = [(1, "same", square(0, 40)), (2, "new", square(20, 20)), (4, "fresh", square(90))]
