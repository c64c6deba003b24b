// A browser tab on a coordinator's dashboard, which notes all that goes wrong in it.
import { join } from "node:path";
import type { Browser, Page } from "playwright-core";
import { expect } from "vitest";
import type { TrawlServer } from "../support/cluster.ts";
import { urlOf } from "./observed.ts";

const DESKTOP = { width: 1200, height: 1000 };
const PHONE = { width: 390, height: 844 };

export class DashboardPage {
  /** Errors of its scripts, refusals by its Content-Security-Policy, and requests to anywhere else. */
  readonly mishaps: string[] = [];

  private constructor(
    readonly page: Page,
    private readonly coordinator: TrawlServer,
  ) {
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => this.mishaps.push(error.message));
    page.on("console", (line) => line.text().includes("Content Security Policy") && this.mishaps.push(line.text()));
    page.on("request", (request) => request.url().startsWith(urlOf(coordinator)) || this.mishaps.push(request.url()));
  }

  static async open(browser: Browser, coordinator: TrawlServer): Promise<DashboardPage> {
    return new DashboardPage(await browser.newPage({ viewport: DESKTOP }), coordinator);
  }

  async go(hash = "?"): Promise<void> {
    await this.page.goto(urlOf(this.coordinator, `/#${hash}`));
  }

  async signIn(token: string): Promise<void> {
    await this.page.fill("#token", token);
    await this.page.keyboard.press("Enter");
  }

  shows(selector: string, hasText?: string | RegExp): Promise<void> {
    return this.page.locator(selector, { hasText }).first().waitFor();
  }

  listedJobs(): Promise<string[]> {
    return this.page.locator("#jobs a").allTextContents();
  }

  /** The names and values of a description list. */
  async facts(id: string): Promise<Record<string, string>> {
    const texts = await this.page.locator(`#${id} :is(dt, dd)`).allTextContents();
    return Object.fromEntries(texts.flatMap((text, i) => (i % 2 === 0 ? [[text, texts[i + 1].trim()]] : [])));
  }

  /** Checks that nothing scrolls sideways on a phone or a desktop. With TRAWL_SCREENSHOTS=FOLDER it saves both views. */
  async expectFits(name: string): Promise<void> {
    const folder = process.env.TRAWL_SCREENSHOTS;
    for (const viewport of [PHONE, DESKTOP]) {
      await this.page.setViewportSize(viewport);
      const tooWide = await this.page
        .locator("html, main:not([hidden]) :is(.card, .note, .figures > div)")
        .evaluateAll((boxes) =>
          boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.id || box.tagName),
        );
      if (folder) await this.page.screenshot({ path: join(folder, `${name}-${viewport.width}.png`), fullPage: true });
      expect(tooWide, `${name} at ${viewport.width} px`).toEqual([]);
    }
  }
}
