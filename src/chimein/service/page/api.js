// Calls to the service. Addresses are relative, so the page also works under a proxy's prefix.

async function call(path, options) {
  // A page opened as http://user:token@host may not pass that on to fetch; its origin leaves it out.
  const address = new URL(`v1/${path}`, location.origin + location.pathname);
  const response = await fetch(address, options).catch(() => {
    throw new Error("The service cannot be reached.");
  });
  const body = await response.json().catch(() => ({}));
  if (response.ok) return body;
  const message = body.error ?? `The service answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export function query(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value != null));
}

export function ask(path, values = {}) {
  return call(`${path}?${query(values)}`);
}

export function tell(path, body) {
  return call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
}
