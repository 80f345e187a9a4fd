// What is remembered during one call. It holds only until the page next runs.

export let pass;
export const newPass = () => (pass = { styles: new Map(), labels: new Map(), standIns: new Map(), pieces: new Map(), described: new Map() });
