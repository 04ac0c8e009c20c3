// The stream from the run, and requests to it. It reconnects for as long as the page is open.

const RETRY_MS = 500;

export const socketTo = (path) => new WebSocket(`ws://${location.host}${location.pathname}${path}`);

/** Gives a function that sends. `onClose` may fetch what it needs before the page hangs up. */
export function connect({ onMessage, onClose }) {
  let socket = null;
  // Browsers hold a WebSocket back for longer after each failure, so a plain request knocks first.
  const knock = () => fetch("icon.svg").then(open, retry);
  const retry = () => setTimeout(knock, RETRY_MS);

  function open() {
    socket = socketTo("stream");
    const leave = async (ending) => {
      socket.onclose = socket.onmessage = null;
      await onClose(ending);
      socket.close();
      retry();
    };
    // A knock may be answered by a run that is just ending. That leaves the last status standing.
    socket.onclose = retry;
    socket.onopen = () => (socket.onclose = () => leave({ outcome: "lost" }));
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.outcome) leave(message);
      else onMessage(message);
    };
  }

  open();
  return (message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
}

/** A Blob goes as it is, and any other body as JSON. */
export async function fetchOwn(method, path, body) {
  let response;
  try {
    response = await fetch(path, { method, body: body instanceof Blob ? body : body && JSON.stringify(body) });
  } catch {
    throw new Error("Sonant is not running. Start it, then try again.");
  }
  if (response.ok) return response;
  const { error, taken } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { taken });
}

export const request = async (method, path, body) => (await fetchOwn(method, path, body)).json();
