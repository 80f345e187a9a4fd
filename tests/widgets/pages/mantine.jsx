import { MantineProvider, MultiSelect, Select } from '@mantine/core';
import '@mantine/core/styles.css';
import { createRoot } from 'react-dom/client';
import { CITIES, mount } from './decoys.js';

const chosen = {};
const named = (label) => ({ label, data: CITIES, onChange: (value) => (chosen[label] = value) });
createRoot(mount()).render(<MantineProvider>
  <Select {...named('Plain')} /><Select searchable {...named('Search')} /><MultiSelect searchable {...named('Many')} />
</MantineProvider>);
window.truth = () => chosen;
