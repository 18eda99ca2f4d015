"""What a browser's user agent says about it. Nearly all of them claim to be Safari too."""

import re

# The first that matches. On iOS every brand runs Apple's WebKit.
_BRANDS = (
    (r"CriOS/([\d.]+)", "Chrome {} for iOS (WebKit)"),
    (r"FxiOS/([\d.]+)", "Firefox {} for iOS (WebKit)"),
    (r"EdgiOS/([\d.]+)", "Edge {} for iOS (WebKit)"),
    (r"EdgA?/([\d.]+)", "Edge {}"),
    (r"SamsungBrowser/([\d.]+)", "Samsung Internet {}"),
    (r"OPR/([\d.]+)", "Opera {}"),
    (r"Firefox/([\d.]+)", "Firefox {}"),
    (r"Chrome/([\d.]+)", "Chrome {}"),
    (r"\((?:iPhone|iPad|Macintosh);.* Version/([\d.]+).* Safari/", "Safari {}"),
    (r"AppleWebKit/([\d.]+)", "WebKit {}"),
)
_LONGEST = 300


def browser_of(user_agent: str) -> str:
    for pattern, brand in _BRANDS:
        if found := re.search(pattern, user_agent[:_LONGEST]):
            return brand.format(found[1][:32])
    return "unknown"


def system_of(user_agent: str) -> str:
    found = re.search(r"\(([ -~]{1,100}?)(?:; rv:[\d.]+)?\)", user_agent[:_LONGEST])
    return found[1] if found else "unknown"
