import xml.etree.ElementTree as ET
from xml.parsers import expat

DOCUMENT = """<?xml version="1.0" encoding="%s"?>
<!DOCTYPE r [<!ENTITY e "<b>é</b>"><!ATTLIST a kind NMTOKENS " x  y "><!ELEMENT r (a|b)*>]>
<r xmlns="urn:r" xmlns:p="urn:p">one\r\n&e;<a p:k="1&#10;&amp;\t2"/><![CDATA[<raw>]]><!--c--><?go far?></r>"""

for encoding in ("utf-8", "utf-16", "cp1252"):
    print(ET.tostring(ET.fromstring((DOCUMENT % encoding).encode(encoding))))

parser = expat.ParserCreate(namespace_separator=" ")
for event in "StartElement EndElement CharacterData Comment ElementDecl AttlistDecl EntityDecl".split():
    setattr(parser, f"{event}Handler", lambda *details, event=event: print(parser.CurrentLineNumber, event, details))
parser.Parse(DOCUMENT % "utf-8", True)

nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
FAULTS = ["", "text", "<a>", "<a></b>", "<a b='1' b='2'/>", "<a/><a/>", "<a>&x;</a>", "<a>\n\0</a>", "<p:a/>"]
FAULTS += ["<a b=1/>"]
FAULTS += ["<a>]]></a>", "<a><![CDATA[", "<a>&#0;</a>", "<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>", "<a><!-- -- -->"]
for text in [*FAULTS, f'<!DOCTYPE a [<!ENTITY e0 "{"x" * 999}">{nested}]><a>&e9;</a>']:
    try:
        ET.fromstring(text)
    except ET.ParseError as error:
        print(error.code, error)

puller = ET.XMLPullParser(["start", "end", "start-ns"])
for piece in ("<r xmlns:p='u'><p:", "a>text</p:a><b/>", "</r>"):
    puller.feed(piece)
    puller.flush()
    print([(event, getattr(value, "tag", value)) for event, value in puller.read_events()])
