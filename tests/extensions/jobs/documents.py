"""lxml and Pillow."""

import io

from lxml import etree
from PIL import Image, ImageDraw, ImageFilter

shelf = etree.fromstring('<shelf><book year="1999">Één</book><book year="2005">Two</book></shelf>')
assert shelf.xpath("//book[@year < 2000]/text()") == ["Één"]
assert shelf.xpath("twice(count(book))", extensions={(None, "twice"): lambda _, number: 2 * number}) == 4
sheet = etree.XML("""<x:stylesheet version="1.0" xmlns:x="http://www.w3.org/1999/XSL/Transform">
<x:template match="/"><total><x:value-of select="sum(//@year)"/></total></x:template></x:stylesheet>""")
assert etree.tostring(etree.XSLT(sheet)(shelf)) == b"<total>4004</total>"
assert [element.tag for _, element in etree.iterparse(io.BytesIO(b"<a><b/></a>"))] == ["b", "a"]
try:
    etree.fromstring("<a>\n</b>")
except etree.XMLSyntaxError as error:
    assert error.lineno == 2
else:
    raise AssertionError

picture = Image.new("RGB", (40, 20), "white")
ImageDraw.Draw(picture).rectangle([(0, 0), (19, 19)], fill=(200, 0, 0))
for kind in "PNG", "JPEG":
    file = io.BytesIO()
    picture.filter(ImageFilter.SMOOTH).resize((20, 10)).save(file, kind)
    loaded = Image.open(file)
    red, green, _ = loaded.getpixel((2, 5))
    assert (loaded.format, loaded.size) == (kind, (20, 10)) and red > 180 and green < 20
