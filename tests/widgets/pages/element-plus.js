import { ElButton, ElDialog, ElForm, ElPagination, ElSelect } from 'element-plus';
import 'element-plus/dist/index.css';
import { createApp, reactive } from 'vue/dist/vue.esm-bundler.js';
import { CITIES, mount } from './decoys.js';

const state = reactive({ page: 1, isOpen: false });
const template = `<el-pagination :total=50 layout=pager v-model:current-page=state.page />
  <el-button @click="state.isOpen = true">Edit</el-button>
  <el-dialog title=Office v-model=state.isOpen><el-form>
    <el-form-item v-for="name in ['From', 'To']" :label=name>
      <el-select v-model=state[name]><el-option v-for="city in CITIES" :value=city /></el-select>
    </el-form-item>
    <el-button @click="state.isOpen = false">Confirm</el-button>
  </el-form></el-dialog>`;
const app = createApp({ template, data: () => ({ state, CITIES }) });
for (const component of [ElButton, ElDialog, ElForm, ElPagination, ElSelect]) app.use(component);
app.mount(mount());
window.truth = () => ({ ...state });
