// A site whose nightly job has stopped is not rebuilt, so only the reader's clock can tell that it is old.
/* global part */
"use strict";

{
  const notice = part("#stale", HTMLElement);
  const hours = (Date.now() - Date.parse(notice.dataset.started || "")) / 3600e3;
  notice.hidden = hours <= Number(notice.dataset.hours);
  part("span", HTMLElement, notice).textContent =
    hours < 48 ? `${Math.round(hours)} hours` : `${Math.floor(hours / 24)} days`;
}
