import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

const { DEG_URL, DEG_API_KEY, CHROMIUM } = process.env;
const browser = await chromium.launch({ executablePath: CHROMIUM ?? execSync("command -v chromium").toString().trim() });
try {
  const page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"] });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error));
  page.on("request", (request) => request.url().startsWith(DEG_URL) || faults.push(request.url()));
  page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));

  /** @type {(values?: Record<string, string>) => Promise<string>} gives the error shown, if any */
  const fill = async (values = {}) => {
    for (const [id, value] of Object.entries(values)) await page.fill(`#${id}`, value);
    await page.click("#fill");
    await page.waitForSelector('#reply[aria-busy="false"]');
    return page.textContent("#error");
  };

  await page.goto(DEG_URL);
  await page.waitForSelector("#key");
  assert.match(await fill(), /401.*needs a key/);
  await page.fill("#key", DEG_API_KEY);
  for (const index of [2, 1, 0]) {
    await page.selectOption("#examples", { index });
    assert.equal(await fill(), "");
  }
  assert.match(await page.textContent("#timing"), /\d+ ms .* \d+ tokens read/);
  const shares = await page.locator(".field:first-child .track div").evaluateAll((bars) => bars.map((bar) => bar.offsetWidth / bar.parentElement.offsetWidth));
  assert.equal(shares.length, 3);
  assert.ok(Math.abs(shares[0] + shares[1] + shares[2] - 1) < 0.05, `the bars fill ${shares}`);

  const text = `😀 é 漢 <img src=x> it's $HOME: write to a@b.co about 12345678901234567891 things`;
  const properties = { "<b>to</b>": { type: "string", format: "email" }, count: { type: "integer" } };
  const schema = JSON.stringify({ properties, required: Object.keys(properties) }, null, 2);
  await page.click("text=Options");
  for (const unit of ["code_points", "utf16", "bytes"]) {
    assert.equal(await fill({ text, schema, options: `{"offset_unit": "${unit}"}` }), "");
    assert.equal(await page.textContent("#marked"), text);
    assert.deepEqual(await page.locator("#marked mark").allTextContents(), ["a@b.co", "12345678901234567891"]);
  }
  assert.equal(await page.locator("#reply img, #reply b").count(), 0);
  assert.match(await page.textContent("#value"), /12345678901234567891/);

  await page.click("#copy");
  const command = await page.evaluate(() => navigator.clipboard.readText());
  assert.ok(!command.includes(DEG_API_KEY));
  assert.deepEqual(JSON.parse(execSync(command, { stdio: "pipe" }).toString()), JSON.parse(await page.textContent("#whole")));

  assert.match(await fill({ text: "just 7" }), /422 unfillable at \/<b>to/);
  assert.deepEqual(await page.locator("#marked mark").allTextContents(), ["7"]);
  assert.match(await fill({ schema: "{" }), /schema box does not hold valid JSON/);
  assert.match(await fill({ schema: '{"type": "colour"}' }), /422 invalid_schema at \/type/);
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
