//! Opens pages in headless Chromium, and asks what it has rendered.
//!
//! A page allows no script, so a page of the test's own holds them in frames and reads them from there.

use std::process::Command;

use serde_json::Value;

use crate::run::{Folder, Outcome};

const PROBE: &str = r##"<meta charset="utf-8"><pre id="answer"></pre><script>
onload = () => answer.textContent = JSON.stringify([...document.querySelectorAll('iframe')].map(frame => {
    const all = selector => [...frame.contentDocument.querySelectorAll(selector)];
    all('details').forEach(details => details.open = true);
    const texts = selector => all(selector).map(element => element.textContent);
    const middle = element => (box => box.left + box.width / 2)(element.getBoundingClientRect());
    const lifelineAt = (shaft, length) => {
        const x = shaft.getPointAtLength(length).matrixTransform(shaft.getScreenCTM()).x;
        const heads = [...shaft.closest('.chart').querySelectorAll('.lifeline')];
        return heads.find(head => Math.abs(middle(head.querySelector('rect')) - x) < 1)?.firstChild.textContent;
    };
    const isOutside = element => {
        const [inner, outer] = [element, element.closest('svg')].map(it => it.getBoundingClientRect());
        return inner.left < outer.left - 1 || inner.right > outer.right + 1 || inner.bottom > outer.bottom + 1;
    };
    const root = frame.contentDocument.documentElement;
    return {
        texts: Object.fromEntries(SELECTORS.map(selector => [selector, texts(selector)])),
        arrows: all('.shaft').map(shaft => [shaft.parentNode.classList[1], lifelineAt(shaft, 0),
            lifelineAt(shaft, shaft.getTotalLength()) ?? '-'].join(' ')),
        faults: [
            ...all('script, img, iframe, link, object, b, [src], [onload], [onerror], [href]:not([href^="#"])'),
            ...all('[href]').filter(link => !frame.contentDocument.getElementById(link.getAttribute('href').slice(1))),
            ...all('.plot text, .plot .mark, .plot .bar, .heads text').filter(isOutside),
            ...all('svg *').filter(element => [...element.attributes].some(it => /NaN|inf/.test(it.value))),
            ...all('code').filter(code => code.innerText != code.textContent),
            ...(root.scrollWidth > root.clientWidth ? [frame] : []),
        ].map(element => element.outerHTML),
    };
})).replace(/[<>&\u00a0]/g, it => '\\u' + it.charCodeAt(0).toString(16).padStart(4, '0'));
</script>"##;

pub struct Rendered(Value);

impl Rendered {
    /// The text of each element that matches one of the selectors given to [`render`].
    pub fn texts(&self, selector: &str) -> Vec<&str> {
        strings(&self.0["texts"][selector])
    }

    /// The kind of each arrow, and the lifelines on which it is seen to start and end.
    pub fn arrows(&self) -> Vec<&str> {
        strings(&self.0["arrows"])
    }
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().expect("the selector was given").iter().map(|text| text.as_str().unwrap()).collect()
}

/// It also asserts that no page has foreign elements, dead links, or anything cut off.
pub fn render<const N: usize>(folder: &Folder, pages: [String; N], selectors: &[&str]) -> [Rendered; N] {
    let frames = pages.each_ref().map(|page| format!(r#"<iframe width="1200" src="file://{page}"></iframe>"#)).concat();
    let probe = folder.write("probe.html", PROBE.replace("SELECTORS", &Value::from(selectors).to_string()) + &frames);
    let mut chromium = Command::new("chromium");
    // Its sandbox refuses to run as root. No name resolves, so nothing leaves this machine.
    chromium.args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-proxy-server"]);
    chromium.args(["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]);
    chromium.args(["--allow-file-access-from-files", "--dump-dom"]);
    chromium.args([format!("--user-data-dir={}", folder.path("profile")), format!("file://{probe}")]);
    let Outcome { stdout, stderr, .. } = chromium.output().expect("chromium is installed, as by scripts/test").into();
    let answer = stdout.split(r#"<pre id="answer">"#).nth(1).and_then(|rest| rest.split('<').next());
    let answers: Vec<Value> =
        serde_json::from_str(answer.unwrap_or_default()).unwrap_or_else(|_| panic!("no answer:\n{stderr}"));
    std::array::from_fn(|at| {
        assert_eq!(strings(&answers[at]["faults"]), [""; 0], "in {}", pages[at]);
        Rendered(answers[at].clone())
    })
}
