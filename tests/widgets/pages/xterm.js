import { Terminal } from '@xterm/xterm';
import '@xterm/xterm/css/xterm.css';
import { mount } from './decoys.js';

const terminal = new Terminal({ rows: 10, cols: 60 });
terminal.open(mount());
let received = '';
terminal.onData((data) => {
  received += data;
  terminal.write(data.replaceAll('\r', '\r\n$ '));
});
terminal.write(Array.from({ length: 100 }, (_, index) => `line ${index}\r\n`).join('') + '$ ');
window.terminal = terminal;
window.truth = () => received;
