// Whether the server is answering, as the corner of the header says it.
"use strict";

const SLOW_MILLISECONDS = 1000;
const STUCK_MILLISECONDS = 5000;

const connection = { slow: 0, stuck: 0, lost: false };

/** A failure that may pass, as opposed to an answer of "no". */
const isOutage = (error) => error.status === 0 || error.status >= 500;

function showStatus() {
  const { slow, stuck, lost } = connection;
  const [kind, text] = lost
    ? ["trouble", "Reconnecting"]
    : stuck
      ? ["trouble", "Not answering"]
      : slow
        ? ["loading", "Loading"]
        : ["", source.live ? "Live" : ""];
  const status = document.getElementById("status");
  status.className = kind;
  if (status.textContent !== text) status.textContent = text;
}

/** Passes a read on. One that is late is not given up, since a busy server still answers it in the end. */
async function watched(request) {
  const reached = [];
  const after = (milliseconds, stage) =>
    setTimeout(() => {
      reached.push(stage);
      connection[stage]++;
      showStatus();
    }, milliseconds);
  const timers = [after(SLOW_MILLISECONDS, "slow"), after(STUCK_MILLISECONDS, "stuck")];
  try {
    const answer = await request;
    connection.lost = false;
    return answer;
  } catch (error) {
    connection.lost = isOutage(error);
    throw error;
  } finally {
    timers.forEach(clearTimeout);
    for (const stage of reached) connection[stage]--;
    showStatus();
  }
}
