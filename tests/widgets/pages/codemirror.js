import { python } from '@codemirror/lang-python';
import { basicSetup, EditorView } from 'codemirror';
import { mount } from './decoys.js';

const [other, editor] = ['Other', 'Source'].map((label) => new EditorView({
  doc: 'old one\n  old two',
  parent: mount(),
  extensions: [basicSetup, python(), EditorView.contentAttributes.of({ 'aria-label': label }), EditorView.theme({ '&': { height: '200px' } })],
}));
window.other = () => other.state.doc.toString();
window.truth = () => editor.state.doc.toString();
