from PIL import Image

from neo.visual.pixel_diff import changed_boxes


def image_with_boxes(*stripes):
    image = Image.new("RGB", (100, 200), "white")
    for box, colour in stripes:
        image.paste(colour, box)
    return image


def test_boxes_hold_what_changed_and_not_what_only_moved():
    head, foot = ((0, 0, 50, 10), "red"), ((0, 50, 50, 60), "blue")
    assert changed_boxes(image_with_boxes(head, foot), image_with_boxes(head, foot)) == []
    assert changed_boxes(image_with_boxes(head, ((70, 20, 75, 25), "#fffffe"), foot), image_with_boxes(head, foot)) == [
        (70, 20, 75, 25)
    ]
    pushed_down = image_with_boxes(head, ((0, 50, 50, 80), "green"), ((0, 80, 50, 90), "blue"))
    assert changed_boxes(pushed_down, image_with_boxes(head, foot)) == [(0, 50, 100, 80)]
