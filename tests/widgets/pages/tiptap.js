import { Editor } from '@tiptap/core';
import StarterKit from '@tiptap/starter-kit';
import { mount } from './decoys.js';

const [other, editor] = ['Other', 'Source'].map((label) => new Editor({
  element: mount(),
  extensions: [StarterKit],
  content: '<p>old one</p><p><b>old</b> two</p>',
  editorProps: { attributes: { 'aria-label': label } },
}));
window.other = () => other.getText({ blockSeparator: '\n' });
window.truth = () => editor.getText({ blockSeparator: '\n' });
