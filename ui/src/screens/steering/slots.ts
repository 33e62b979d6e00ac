import type { Slots } from '@/slots'
import { ChecklistStrip, TodoFace } from './Checklist'
import { GoalFace, GoalStrip } from './Goal'
import { PlanAsk, PlanFace, PlanSwitch } from './Plan'
import { QuestionsAsk, QuestionsFace } from './Questions'

export default {
  composerStrips: [{ component: GoalStrip }, { component: ChecklistStrip }],
  composerTools: [{ component: PlanSwitch }],
  askFaces: { plan: PlanAsk, questions: QuestionsAsk },
  toolFaces: {
    todo_write: TodoFace,
    exit_plan_mode: PlanFace,
    ask_user_question: QuestionsFace,
    create_goal: GoalFace,
    get_goal: GoalFace,
    update_goal: GoalFace,
  },
} satisfies Slots
