// Where the views get their data: the API beside this page. A report has a source of its own.
"use strict";

const source = {
  live: true,

  /** The route's answer. A failure is an Error with the `status`, which is 0 if there was no answer. */
  async get(route, values = {}, token = undefined) {
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    let answer, body;
    try {
      answer = await fetch(`v1/${route}?${queryOf(values)}`, {
        headers,
        signal: AbortSignal.timeout(60_000),
      });
      body = await answer.json();
    } catch {
      throw Object.assign(new Error("the ladder's server cannot be reached"), { status: 0 });
    }
    if (!answer.ok) throw Object.assign(new Error(body.error), { status: answer.status });
    return body;
  },
};
