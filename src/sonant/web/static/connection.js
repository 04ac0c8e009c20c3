// The stream from the run. It reconnects for as long as the page is open.

const RETRY_MS = 500;

export function connect({ onScene, onUpdate, onClose }) {
  // Browsers hold a WebSocket back for longer after each failure, so a plain request knocks first.
  const knock = () => fetch("icon.svg").then(open, retry);
  const retry = () => setTimeout(knock, RETRY_MS);

  function open() {
    const socket = new WebSocket(`ws://${location.host}${location.pathname}stream`);
    const leave = (outcome) => {
      socket.onclose = null;
      socket.close();
      onClose(outcome);
      retry();
    };
    // A knock may be answered by a run that is just ending. That leaves the last status standing.
    socket.onclose = retry;
    socket.onopen = () => (socket.onclose = () => leave("lost"));
    socket.onmessage = ({ data }) => {
      const { scene, update, outcome } = JSON.parse(data);
      if (scene) onScene(scene);
      else if (update) onUpdate(update);
      else leave(outcome);
    };
  }

  open();
}

export async function request(method, path, body) {
  let response;
  try {
    response = await fetch(path, { method, body: body && JSON.stringify(body) });
  } catch {
    throw new Error("Sonant is not running. Start it, then try again.");
  }
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}
